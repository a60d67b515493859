version: "2"

run:
  tests: true
  timeout: 8m

linters:
  default: standard
  disable:
    - govet # make lint runs go vet itself.
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - wastedassign
  settings:
    errcheck:
      # These are closed only to free what they hold, after any result is known.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - (*database/sql.Rows).Close
    depguard:
      rules:
        commands:
          files: ["${base-path}/commands/**", "!$test"]
          deny:
            - pkg: github.com/jetlink/jetlink/projections
              desc: commands read the log, never a read model
            - pkg: github.com/jetlink/jetlink/internal/sqlstore
              desc: commands read the log, never a read model
        projections:
          files: ["${base-path}/projections/**", "!$test"]
          deny:
            - pkg: github.com/jetlink/jetlink/commands
              desc: projectors follow events and issue no commands
        gateway:
          files: ["${base-path}/gateway/**", "!$test"]
          deny:
            - pkg: github.com/jetlink/jetlink/projections
              desc: a gateway runs without the projectors
        domain:
          files: ["${base-path}/internal/link/**", "!$test"]
          list-mode: strict
          allow:
            - bytes$
            - cmp$
            - crypto/aes$
            - crypto/cipher$
            - encoding/binary$
            - errors$
            - fmt$
            - iter$
            - net/netip$
            - net/url$
            - slices$
            - strconv$
            - strings$
            - time$
            - unicode
            - github.com/oklog/ulid/v2$
            - github.com/jetlink/jetlink/internal/problem$
            - golang.org/x/net/idna$
            - golang.org/x/text/
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(time\.(Now|Since|Until|After|AfterFunc|Sleep|Tick|NewTimer|NewTicker)|ulid\.(Make|Now)|fmt\.(F?[Pp]rint|F?[Ss]can).*)$
          msg: the domain does no I/O and reads no clock
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^internal/link/
      - linters: [forbidigo]
        path: _test\.go$
      # A deferred Close only frees. Whoever needs its result calls it before.
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)$

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
