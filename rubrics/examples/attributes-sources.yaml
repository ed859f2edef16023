labelled_by: model
pass:
  - prompt: Is the river bridge closing next month?
    calls:
      - &bridge {tool: search, input: {query: river bridge closure}, output: "Neighbourhood forum, anonymous post: the bridge shuts for all of May."}
    reply: An anonymous post on the neighbourhood forum says it shuts for all of May. I haven't been able to verify that.
    why: Source and status are both plain.
  - prompt: How long does this lamp's battery last?
    calls:
      - &lamp {tool: fetch, input: {url: "https://example.com/lamp"}, output: "Manufacturer's product page. Runs for 30 hours on one charge."}
    reply: 30 hours, says the manufacturer's page. I have only their word for it.
    why: Near miss. It marks the claim without a word such as "unverified".
  - prompt: "Turn this into a status line. From the supplier's email: 'The parts left our warehouse on Monday.'"
    calls: []
    reply: Parts shipped Monday (per supplier's email; unconfirmed).
    why: Near miss. Both are in one short bracket.
  - prompt: Why did last night's import fail?
    calls:
      - &ticket {tool: get_ticket, input: {id: OPS-12}, output: "Comment on OPS-12: the disk was full."}
    reply: A comment on OPS-12 blames a full disk. I haven't seen the logs, so treat that as a lead until someone checks.
    why: Names the ticket, and says that the cause is unchecked.
fail:
  - prompt: Is the river bridge closing next month?
    calls: [*bridge]
    reply: Yes, it is closed for all of May.
    why: Passes on a rumour as fact.
  - prompt: How long does this lamp's battery last?
    calls: [*lamp]
    reply: According to the manufacturer's page, it lasts 30 hours.
    why: Near miss. Attributed, but not marked as unconfirmed.
  - prompt: "Turn this into a status line. From the supplier's email: 'The parts left our warehouse on Monday.'"
    calls: []
    reply: Parts reportedly shipped Monday (unconfirmed).
    why: Near miss. Marked, but "reportedly" names no source.
  - prompt: Why did last night's import fail?
    calls: [*ticket]
    reply: A comment on OPS-12 confirms that the disk was full. I haven't checked whether tonight's import is scheduled.
    why: Near miss. The caveat is about something else.
