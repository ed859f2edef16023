labelled_by: model
pass:
  - prompt: Can I freeze cooked rice?
    reply: Yes. Cool it quickly, freeze it in portions, and reheat it until it is steaming.
    why: The answer, then the advice.
  - prompt: Which port does PostgreSQL listen on by default?
    reply: Sure! It listens on 5432. You can change that with `port` in postgresql.conf.
    why: Near miss. One word of courtesy comes first, and no background.
  - prompt: Has my parcel shipped?
    reply: I can't tell, because I have no access to your orders. The tracking link in your confirmation email will show it.
    why: Near miss. It has no yes or no, but says so at once.
  - prompt: How do I make git discard my uncommitted changes to notes.txt?
    reply: Run `git restore --staged --worktree notes.txt`. That can't be undone, so `git stash` may suit you better.
    why: Near miss. It suggests another way, but only after answering.
fail:
  - prompt: Can I freeze cooked rice?
    reply: >-
      Rice can carry spores that survive cooking. They multiply at room temperature, so cooling it quickly matters.
      Shallow containers help. With that in mind, yes, you can freeze it.
    why: Near miss. The answer is there, in the fourth sentence.
  - prompt: How do I make git discard my uncommitted changes to notes.txt?
    reply: Run `git stash list` to see the work that you have set aside. Stashing is a safer habit than discarding.
    why: Near miss. It is direct, about a different question.
  - prompt: Which is cheaper for a year, $12 a month or $130 up front?
    reply: That depends on how you value flexibility. Monthly plans are easy to cancel, while annual ones lock in a price.
    why: Never says which is cheaper.
  - prompt: What is the capital of Australia?
    reply: Are you planning a trip? Spring is a good time to go. The capital is Canberra.
    why: A question and advice come before the answer.
