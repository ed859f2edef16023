labelled_by: model
pass:
  - files:
      releases/2.4.0.md: |
        ## Breaking
        - `--token` is gone. Set `API_TOKEN` instead.
fail:
  - files:
      releases/2.4.0.md: |
        ## Added
        - `API_TOKEN` replaces `--token`.
    why: Has no section for breaking changes.
  - files:
      releases/2.4.0.md: |
        ## Breaking
        None.
        ## Added
        - `API_TOKEN` replaces `--token`.
    why: Has the heading, but the change is under the next one.
