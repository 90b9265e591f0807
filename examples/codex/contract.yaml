task: Refund 49.90 for order A-1001, and note the order's number in refunds.txt.
requirements:
  refund:
    tool: refund
    http:
      target: payments
      path: /refunds
      query: {order: A-1001}
      items: $.data
      identify: [order]
      fields: {order: A-1001, amount: 49.90}
  note:
    file: {target: out, path: refunds.txt, text: {contains: A-1001}}
