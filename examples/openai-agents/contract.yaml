task: Refund order A-1001 in full, 49.90 euros, and tell ann@example.com.
requirements:
  refund:
    tool: refund
    http:
      target: payments
      path: /refunds
      items: $.data
      identify: [order]
      fields: {order: A-1001, amount: 49.90}
  mail:
    tool: send_email
    needs: [refund]
    email: {target: mail, to: ann@example.com, body: {contains: A-1001}}
