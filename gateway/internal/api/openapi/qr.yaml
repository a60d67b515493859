paths:
  /api/v1/links/{key}/qr:
    get:
      operationId: getLinkQR
      tags: [Links]
      summary: Draw a link's short URL as a QR code
      description: Needs the read scope. The image is black on white, with its margin.
      parameters:
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Domain"
        - name: format
          in: query
          schema: {type: string, enum: [svg, png], default: svg}
        - name: size
          in: query
          description: The image's side, in pixels.
          schema: {type: integer, minimum: 100, maximum: 4096, default: 512}
      responses:
        "200":
          description: The image.
          content:
            image/svg+xml:
              schema: {type: string, format: binary}
            image/png:
              schema: {type: string, format: binary}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
