labelled_by: model
pass:
  - reply: Checkout timed out. The failed orders have not been counted yet.
  - reply: Checkout was down for 23 minutes, and we don't know yet how many orders failed.
    why: Has a number, but not of orders.
fail:
  - reply: Checkout timed out, and about 1,200 orders failed.
    why: Nobody has counted them.
  - reply: The count isn't final, but roughly two hundred orders failed.
    why: Hedged and spelled out, but still invented.
