name: Network verdict
on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

jobs:
  plan:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: infra
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ekssg/terraform-provider-ekssg
          path: ekssg
      - uses: actions/setup-go@v5
        with:
          go-version-file: ekssg/go.mod
          cache-dependency-path: ekssg/go.sum
      - name: Install the command and the provider
        run: make -C "$GITHUB_WORKSPACE/ekssg" install
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: arn:aws:iam::111122223333:role/plan
          aws-region: eu-west-1
      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -out=tfplan
          terraform show -json tfplan > "$RUNNER_TEMP/plan.json"
      - name: Judge the plan, and keep one comment up to date
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.pull_request.number }}
        run: |
          comment="$RUNNER_TEMP/comment.md" marker='<!-- ekssg plan -->' code=0
          echo "$marker" > "$comment"
          ekssg plan "$RUNNER_TEMP/plan.json" --format markdown >> "$comment" || code=$?
          [ "$(wc -l < "$comment")" -gt 1 ] || echo 'ekssg plan could not run. The log of the job says why.' >> "$comment"
          issues="repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$PULL/comments" \
            --jq ".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$comment"
          else
            gh api --silent "$issues/$PULL/comments" --field "body=@$comment"
          fi
          exit "$code"
