version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - makezero
    - nolintlint
    - unconvert
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Product code is main.go and internal/, less the sandbox, the harness and tests. The rules name their exceptions
    # rather than their subjects, so a new package is held to the strictest of them.
    depguard:
      rules:
        sdk-only-in-awsapi:
          files:
            - "${base-path}/*.go"
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{awsapi,harness,sandbox}/**"
            - "!$test"
          deny:
            - pkg: github.com/aws/
              desc: only internal/awsapi talks to the AWS SDK
        terraform-only-in-provider:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{harness,provider}/**"
            - "!$test"
          deny:
            - pkg: github.com/hashicorp/terraform-plugin
              desc: only internal/provider and main.go know of Terraform's plugin protocol
        plans-only-in-the-command:
          files:
            - "${base-path}/*.go"
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{command,harness,plan}/**"
            - "!$test"
          deny:
            - pkg: github.com/ekssg/terraform-provider-ekssg/internal/plan
              desc: every Terraform command pays for the size of the provider, which never reads a plan
            - pkg: github.com/hashicorp/terraform-json
              desc: only internal/plan reads plans
        decisions-are-pure:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{awsapi,command,engine,harness,provider,sandbox}/**"
            - "!$test"
          deny:
            - pkg: github.com/ekssg/terraform-provider-ekssg/internal/awsapi
              desc: pure packages decide from topology types and make no calls
            - pkg: github.com/ekssg/terraform-provider-ekssg/internal/engine
              desc: the engine calls pure packages, not the reverse
        no-test-code-in-product:
          files:
            - "${base-path}/*.go"
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{harness,sandbox}/**"
            - "!$test"
          deny:
            - pkg: github.com/ekssg/terraform-provider-ekssg/internal/harness
              desc: the harness is never linked into the provider
            - pkg: github.com/ekssg/terraform-provider-ekssg/internal/sandbox
              desc: the sandbox is never linked into the provider
            - pkg: github.com/hashicorp/terraform-plugin-testing
              desc: test libraries are never linked into the provider
        sandbox-is-independent:
          files:
            - "${base-path}/internal/sandbox/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/ekssg/terraform-provider-ekssg/internal/sandbox
          deny:
            - pkg: github.com/ekssg/terraform-provider-ekssg
              desc: a sandbox that shared the provider's code would share its mistakes
        harness-is-independent:
          files:
            - "${base-path}/internal/harness/**"
            - "!$test"
          deny:
            - pkg: github.com/ekssg/terraform-provider-ekssg
              desc: the harness drives the provider only as a built binary
        no-legacy-sdk:
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-sdk
              desc: use terraform-plugin-framework or terraform-plugin-testing
  exclusions:
    presets:
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
