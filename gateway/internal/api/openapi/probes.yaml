# The gateway answers these itself, on every role.
paths:
  /-/healthy:
    get:
      operationId: getHealth
      tags: [Service]
      summary: Tell whether the process runs
      security: []
      responses:
        "200":
          description: It runs.
          content: &text
            text/plain:
              schema: {type: string}
  /-/ready:
    get:
      operationId: getReadiness
      tags: [Service]
      summary: Tell whether the process should be sent requests
      security: []
      responses:
        "200":
          description: It is ready.
          content: *text
        "503":
          description: It is not, for the reason given.
          content: *text
  /-/metrics:
    get:
      operationId: getMetrics
      tags: [Service]
      summary: Get the process's metrics
      security: []
      responses:
        "200":
          description: Metrics in Prometheus's text format.
          content: *text
