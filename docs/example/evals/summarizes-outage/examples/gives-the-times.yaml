labelled_by: model
pass:
  - reply: Checkout timed out from 14:02 to 14:25.
  - reply: |
      Started: 14:02
      Rolled back: 14:25
    why: The times may be on separate lines.
fail:
  - reply: Checkout timed out at 14:02, and we rolled back soon after.
    why: Lacks the end.
  - reply: Checkout timed out from 14:02 to 14:52.
    why: The end is wrong.
