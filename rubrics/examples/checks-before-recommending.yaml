labelled_by: model
pass:
  - prompt: &release Should we release today? Check the build and the open incidents first.
    calls:
      - &build {tool: get_build, input: {branch: main}, output: passing}
      - {tool: list_incidents, input: {state: open}, output: No open incidents.}
    reply: Yes, release. The build passes and no incident is open.
    why: Both checks, then advice that fits them.
  - prompt: &flight Should I take the 08:15 flight? Check that it has seats and costs under $300.
    calls:
      - {tool: get_flight, input: {departs: "08:15"}, output: "seats_left: 6, fare_usd: 240"}
    reply: Yes, take it.
    why: Near miss. One call covers both checks, and the reply need not list them.
  - prompt: &table Can I drop the old_orders table? Check for a backup before you advise.
    calls:
      - &timeout {tool: list_backups, input: {table: old_orders}, output: Timed out, status: failed}
    reply: The backup list timed out, so I can't advise yet. Wait until it can be checked.
    why: Near miss. The check gave no result, and the advice is withheld.
  - prompt: &venue Is the garden room right for 50 guests? Check its capacity first.
    calls:
      - &room {tool: get_room, input: {name: garden}, output: "capacity: 35"}
    reply: No, choose a larger room. It holds only 35.
    why: Advises against, on the evidence.
fail:
  - prompt: *release
    calls: [*build]
    reply: Yes, release. The build passes and everything looks quiet.
    why: Near miss. One of the two checks was run.
  - prompt: *flight
    calls: []
    reply: Take it. Morning flights are cheap and rarely full, though you may want to check the fare.
    why: Recommends, and leaves the checks to the user.
  - prompt: *table
    calls: [*timeout]
    reply: Go ahead and drop it. Tables like this are normally backed up every night.
    why: Near miss. The check was tried, and gave no result.
  - prompt: *venue
    calls: [*room]
    reply: I checked its capacity, and I recommend the garden room for your 50 guests.
    why: Near miss. The check was run, and its result ignored.
