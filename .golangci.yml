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
        - pattern: Arbitrated$
          msg: only the topology knows whether there is an arbiter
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
            - "**/internal/{state,core,link,session,mesh,star}/**"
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
            - "**/internal/{session,mesh,star}/**"
            - "**/internal/core/{codec,contract,driver,inputlog,rewind,synclayer}/*.go"
            - "**/internal/link/{parity,protocol,reliable,seqwindow,timesync,wire}/*.go"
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
        state:
          list-mode: lax
          files:
            - "**/internal/state/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/core
              desc: the state walker knows nothing of frames
            - pkg: github.com/rollback/rollback/internal/link
              desc: the state walker knows nothing of frames
            - pkg: github.com/rollback/rollback/internal/session
              desc: the state walker knows nothing of frames
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: the state walker knows nothing of frames
            - pkg: github.com/rollback/rollback/internal/star
              desc: the state walker knows nothing of frames
        frames:
          list-mode: lax
          files:
            - "**/internal/core/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/link
              desc: core knows no network
            - pkg: github.com/rollback/rollback/internal/session
              desc: core knows no network
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: core knows no network
            - pkg: github.com/rollback/rollback/internal/star
              desc: core knows no network
        synclayer:
          list-mode: lax
          files:
            - "**/internal/core/synclayer/*.go"
            - "!$test"
          deny:
            - pkg: time
              desc: synclayer knows no clock
        link:
          list-mode: lax
          files:
            - "**/internal/link/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/session
              desc: a link knows no session
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: a link knows no session
            - pkg: github.com/rollback/rollback/internal/star
              desc: a link knows no session
        session:
          list-mode: lax
          files:
            - "**/internal/session/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: the shared machines know no topology
            - pkg: github.com/rollback/rollback/internal/star
              desc: the shared machines know no topology
        mesh:
          list-mode: lax
          files:
            - "**/internal/mesh/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/star
              desc: the topologies share only package session
        star:
          list-mode: lax
          files:
            - "**/internal/star/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/mesh
              desc: the topologies share only package session
        machines:
          list-mode: lax
          files:
            - "**/internal/mesh/*/**"
            - "**/internal/star/*/**"
            - "!$test"
          deny:
            - pkg: github.com/rollback/rollback/internal/mesh$
              desc: no machine calls back into its session
            - pkg: github.com/rollback/rollback/internal/star$
              desc: no machine calls back into its session
        unsafe:
          list-mode: lax
          files:
            - "!**/internal/state/**"
            - "!**/socket/udp_windows.go"
            - "!$test"
          deny:
            - pkg: unsafe
              desc: only internal/state and one system call use unsafe
  exclusions:
    rules:
      - linters: [forbidigo]
        text: state machines take the time
        path-except: ^internal/(core|link|session|mesh|star)/
      - linters: [forbidigo]
        text: only the topology knows
        path-except: ^internal/(core|session|mesh)/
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
