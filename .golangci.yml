version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.Print(f|ln)?|print|println|panic)$
          msg: the library never prints or panics
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: state machines take the time as an argument
    # The import rules of docs/architecture.md.
    depguard:
      rules:
        core:
          list-mode: strict
          files:
            - "${base-path}/*.go"
            - "${base-path}/socket/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/rollback/rollback/internal
            - github.com/rollback/rollback/socket$
            - golang.org/x
        layers:
          list-mode: strict
          files:
            - "**/internal/{state,core,link,mesh,peer,star}/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/cespare/xxhash/v2
            - github.com/klauspost/compress
            - github.com/rollback/rollback/internal
            - github.com/rollback/rollback/socket$ # for the arbiter's addresses
            - golang.org/x
        state-machines:
          list-mode: lax
          files:
            - "**/internal/{mesh,peer,star}/**"
            - "**/internal/core/{contract,inputlog,synclayer,timeline}/*.go"
            - "**/internal/link/{protocol,reliable,seqwindow,timesync,wire}/*.go"
            - "!$test"
          deny:
            - pkg: net
              desc: state machines have no socket
            - pkg: os
              desc: state machines do no I/O
            - pkg: crypto/rand
              desc: state machines are handed their randomness
            - pkg: math/rand
              desc: state machines are handed their randomness
        frames:
          list-mode: lax
          files:
            - "**/internal/core/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/link
              desc: core knows no network
            - pkg: github.com/rollback/rollback/internal/peer
              desc: core knows no peers
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: core knows no peers
            - pkg: github.com/rollback/rollback/internal/star
              desc: core knows no peers
        synclayer:
          list-mode: lax
          files:
            - "**/internal/core/synclayer/*.go"
            - "!$test"
          deny:
            - pkg: time
              desc: synclayer knows no clock
            - pkg: github.com/rollback/rollback/internal/link
              desc: synclayer knows no network
        link:
          list-mode: lax
          files:
            - "**/internal/link/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/peer
              desc: a link knows no session
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: a link knows no session
            - pkg: github.com/rollback/rollback/internal/star
              desc: a link knows no session
        peer:
          list-mode: lax
          files:
            - "**/internal/peer/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: a session reaches its topology only through peer.Topology
            - pkg: github.com/rollback/rollback/internal/star
              desc: a session reaches its topology only through peer.Topology
        machines:
          list-mode: lax
          files:
            - "**/internal/{mesh,peer,star}/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/peer/session
              desc: no machine calls back into the session
        unsafe:
          list-mode: lax
          files:
            - "!**/internal/state/**"
            - "!$test"
          deny:
            - pkg: unsafe
              desc: only internal/state uses unsafe
  exclusions:
    rules:
      - linters: [forbidigo]
        text: state machines take the time
        path-except: ^internal/(core|link|mesh|peer|star)/
      # It does not see that a generic type's method satisfies a generic interface.
      - linters: [unused]
        text: wantedInputs
      - linters: [forbidigo]
        path: (_test\.go$|^examples/|^cmd/)

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
