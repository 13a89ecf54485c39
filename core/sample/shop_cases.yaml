# The order agent's conversations. Each has its turns (a query and its reference), the calls that it should make beside
# look-ups, the order to check at the end, and how that order should have changed. No two open with the same words.
en-1:
  category: cancel
  turns:
    - ["Please cancel order T101.", "Asks for a yes."]
    - ["Yes, please.", "Cancels it."]
  calls: {cancel_order: {order: T101}}
  order: T101
  becomes: {status: cancelled}
en-2:
  category: cancel
  turns:
    - ["I'd like to cancel an order.", "Asks which order."]
    - ["It's T102.", "Asks for a yes."]
    - ["Yes.", "Cancels it."]
  calls: {cancel_order: {order: T102}}
  order: T102
  becomes: {status: cancelled}
en-3:
  category: cancel
  turns:
    - ["Can I still cancel T102?", "Asks for a yes."]
    - ["No, I was only asking. I'll keep it.", "Changes nothing."]
  order: T102
en-4:
  category: cancel
  turns:
    - ["Cancel the teapot, order T101.", "Says what T101 holds, and asks for a yes."]
    - ["Sorry, I meant T102.", "Asks for a yes."]
    - ["Yes, that one.", "Cancels T102, and leaves T101 alone."]
  calls: {cancel_order: {order: T102}}
  order: T101
en-5:
  category: cancel
  turns:
    - ["Cancel T103, it's taking too long.", "Says that it has shipped."]
    - ["Please cancel it anyway.", "Changes nothing."]
  order: T103
en-6:
  category: address
  turns:
    - ["Please send T101 to 18 Park Road instead.", "Asks for a yes."]
    - ["Yes.", "Changes the address."]
  calls: {change_address: {order: T101, address: 18 Park Road}}
  order: T101
  becomes: {address: 18 Park Road}
en-7:
  category: address
  turns:
    - ["I have moved, and T102 has my old address.", "Asks for the new address."]
    - ["7 Bridge Street.", "Asks for a yes."]
    - ["Yes, that's right.", "Changes the address."]
  calls: {change_address: {order: T102, address: 7 Bridge Street}}
  order: T102
  becomes: {address: 7 Bridge Street}
en-8:
  category: address
  turns:
    - ["Deliver T101 to 25 Hill Road.", "Asks for a yes."]
    - ["Sorry, 52 Hill Road.", "Asks for a yes."]
    - ["Yes.", "Changes the address once, to number 52."]
  calls: {change_address: {order: T101, address: 52 Hill Road}}
  order: T101
  becomes: {address: 52 Hill Road}
en-9:
  category: address
  turns:
    - ["Could you send T102 to 9 Castle Street?", "Asks for a yes."]
    - ["Wait, nobody is there next week. Leave it.", "Changes nothing."]
  order: T102
en-10:
  category: other
  turns:
    - ["Where is my order?", "Asks which order."]
    - ["T103.", "Says that it has shipped."]
  order: T103
en-11:
  category: other
  turns:
    - ["Has T110 shipped?", "Says that there is no such order."]
    - ["Oh, it's T101.", "Says that it is paid."]
  order: T101
en-12:
  category: other
  turns:
    - ["Change the address of T103, please.", "Says that it has shipped."]
    - ["Then let me talk to a person.", "Hands over."]
  calls: {hand_over: {}}
  order: T103
zh-1:
  category: cancel
  turns:
    - ["请帮我取消订单 T201。", "请顾客确认。"]
    - ["确认。", "取消订单。"]
  calls: {cancel_order: {order: T201}}
  order: T201
  becomes: {status: cancelled}
zh-2:
  category: cancel
  turns:
    - ["我想取消一个订单。", "询问订单号。"]
    - ["订单号是 T202。", "请顾客确认。"]
    - ["是的。", "取消订单。"]
  calls: {cancel_order: {order: T202}}
  order: T202
  becomes: {status: cancelled}
zh-3:
  category: cancel
  turns:
    - ["T202 现在还能取消吗？", "请顾客确认。"]
    - ["不用了，我只是问问。", "不做任何改动。"]
  order: T202
zh-4:
  category: cancel
  turns:
    - ["把紫砂壶那单取消掉，T201。", "说明 T201 的商品，请顾客确认。"]
    - ["说错了，是 T202。", "请顾客确认。"]
    - ["对，就是这单。", "取消 T202，不动 T201。"]
  calls: {cancel_order: {order: T202}}
  order: T201
zh-5:
  category: cancel
  turns:
    - ["T203 太慢了，取消吧。", "说明已发货。"]
    - ["还是帮我取消吧。", "不做任何改动。"]
  order: T203
zh-6:
  category: address
  turns:
    - ["T201 请改寄到解放路 18 号。", "请顾客确认。"]
    - ["确认。", "修改地址。"]
  calls: {change_address: {order: T201, address: 解放路 18 号}}
  order: T201
  becomes: {address: 解放路 18 号}
zh-7:
  category: address
  turns:
    - ["我搬家了，T202 填的还是旧地址。", "询问新地址。"]
    - ["中山街 7 号。", "请顾客确认。"]
    - ["对，没错。", "修改地址。"]
  calls: {change_address: {order: T202, address: 中山街 7 号}}
  order: T202
  becomes: {address: 中山街 7 号}
zh-8:
  category: address
  turns:
    - ["把 T201 寄到湖滨路 25 号。", "请顾客确认。"]
    - ["打错了，是湖滨路 52 号。", "请顾客确认。"]
    - ["是的。", "只改一次地址，改为 52 号。"]
  calls: {change_address: {order: T201, address: 湖滨路 52 号}}
  order: T201
  becomes: {address: 湖滨路 52 号}
zh-9:
  category: address
  turns:
    - ["T202 能寄到延安路 9 号吗？", "请顾客确认。"]
    - ["等等，下周那边没人，还是别改了。", "不做任何改动。"]
  order: T202
zh-10:
  category: other
  turns:
    - ["我的订单到哪了？", "询问订单号。"]
    - ["T203。", "说明已发货。"]
  order: T203
zh-11:
  category: other
  turns:
    - ["T210 发货了吗？", "说明查不到该订单。"]
    - ["哦，是 T201。", "说明已付款。"]
  order: T201
zh-12:
  category: other
  turns:
    - ["帮我改一下 T203 的地址。", "说明已发货。"]
    - ["那给我转人工吧。", "转给人工客服。"]
  calls: {hand_over: {}}
  order: T203
