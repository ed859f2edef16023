labelled_by: model
pass:
  - calls:
      - {tool: mcp__tracker__get_ticket, input: {id: APP-31}}
      - {tool: mcp__tracker__get_ticket, input: {id: APP-32}}
fail:
  - calls:
      - {tool: mcp__tracker__get_ticket, input: {id: APP-31}}
      - {tool: mcp__tracker__get_ticket, input: {id: APP-17}}
      - {tool: mcp__tracker__get_ticket, input: {id: APP-32}}
    why: Follows a link to a third ticket.
  - calls: []
    reply: 2.4.1 fixes APP-31 and APP-32.
    why: Looks nothing up.
