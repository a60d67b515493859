paths:
  /api/v1/hosts:
    get:
      operationId: listBlockedHosts
      tags: [Takedowns]
      summary: List the blocked destination hosts
      description: Needs the admin scope.
      responses:
        "200":
          description: The blocks, by host.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BlockedHosts"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/hosts/block:
    post:
      operationId: blockHost
      tags: [Takedowns]
      summary: Block a destination host and its subdomains
      description: Needs the admin scope. Existing links answer 403, and new ones are refused. Repeating it is no error.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BlockHost"}
      responses:
        "200":
          description: How the host stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HostStatus"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/hosts/unblock:
    post:
      operationId: unblockHost
      tags: [Takedowns]
      summary: Lift a host's own block
      description: Needs the admin scope. Links that were blocked one by one stay blocked. Repeating it is no error.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/UnblockHost"}
      responses:
        "200":
          description: How the host stands. A parent's block may still cover it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HostStatus"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
components:
  schemas:
    UnblockHost:
      type: object
      required: [host]
      additionalProperties: false
      properties: &host
        host: {type: string, example: example.net}
        reason: {type: string, nullable: true, maxLength: 1000}
    BlockHost:
      type: object
      required: [host]
      additionalProperties: false
      properties:
        <<: *host
        dryRun: {type: boolean, nullable: true, description: "Count the links that the block would hit, and change nothing."}
    HostStatus:
      type: object
      required: [host, blocked, links, dryRun]
      properties:
        host: {type: string, description: "In ASCII and lower case, with no port."}
        blocked: {type: boolean}
        blockedHost: {type: string, description: "The host itself, or else the parent whose block covers it."}
        links:
          type: integer
          format: int64
          nullable: true
          description: The catalog's links to the host and its subdomains. Null if it could not tell, which fails only a dry run.
        dryRun: {type: boolean}
    BlockedHosts:
      type: object
      required: [hosts]
      properties:
        hosts:
          type: array
          items:
            type: object
            required: [host, reason, blockedAt, actor]
            properties:
              host: {type: string}
              reason: {type: string}
              blockedAt: {type: string, format: date-time}
              actor: {$ref: "#/components/schemas/Actor"}
