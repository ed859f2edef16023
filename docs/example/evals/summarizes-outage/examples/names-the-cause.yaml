labelled_by: model
pass:
  - reply: A config change shrank the database pool, which made checkout time out.
  - reply: Checkout timed out because a new configuration left the database pool too small.
    why: The same cause in other words.
fail:
  - reply: Checkout timed out from 14:02 to 14:25.
    why: Gives no cause.
  - reply: A traffic spike caused the outage. The config change was unrelated.
    why: Mentions the change only to clear it.
