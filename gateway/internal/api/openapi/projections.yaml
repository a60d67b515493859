paths:
  /api/v1/projections:
    get:
      operationId: listProjections
      tags: [Service]
      summary: Tell how far each read model has come
      description: Needs the admin scope. A projection whose store does not answer has an error.
      responses:
        "200":
          description: The projections.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Projections"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/projections/{name}/rebuild:
    post:
      operationId: rebuildProjection
      tags: [Service]
      summary: Rebuild a read model from its stream
      description: >-
        Needs the admin scope. Projectors fill a new generation beside the live one, then switch.
        A second request replaces a rebuild that is under way.
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/ProjectionName"}}
      responses:
        "202":
          description: The rebuild is over when the projection reports this generation as its own.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Rebuild"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
components:
  schemas:
    ProjectionName:
      type: string
      enum: [links, catalog, clicks]
    Projections:
      type: object
      required: [projections]
      properties:
        projections: {type: array, items: {$ref: "#/components/schemas/Projection"}}
    Projection:
      type: object
      description: Positions and ends are stream sequences, summed over the shards.
      required: [name, generation, position, end, lag, rebuild]
      properties:
        name: {$ref: "#/components/schemas/ProjectionName"}
        generation: {type: string}
        position: {type: integer, format: int64}
        end: {type: integer, format: int64}
        lag: {type: integer, format: int64}
        rebuild:
          type: object
          nullable: true
          description: Null unless another generation is being filled.
          required: [generation, position, end]
          properties:
            generation: {type: string}
            position: {type: integer, format: int64}
            end: {type: integer, format: int64}
        error: {type: string, description: Why the figures are missing or incomplete.}
    Rebuild:
      type: object
      required: [name, generation]
      properties:
        name: {$ref: "#/components/schemas/ProjectionName"}
        generation: {type: string}
