# What the example agent knows about a made-up tea shop. `before` is the answer that version 1 still gives.
- topic: return returns send back window days change mind
  answer: You can return unopened tea within 30 days of delivery. Opened tins can't be returned.
  before: You can return unopened tea within 14 days of delivery. Opened tins can't be returned.
- topic: return postage pay label
  answer: Return postage is free. We email you a prepaid label.
- topic: shipping delivery postage cost fee free
  answer: Shipping costs $5. It is free on orders over $49.
- topic: shipping delivery time long arrive take
  answer: Standard delivery takes 3 to 5 working days.
- topic: express delivery fast faster cost tomorrow
  answer: Express delivery costs $12 and arrives the next working day.
- topic: refund money back time long take
  answer: Refunds reach your original payment method within 7 days.
  before: Refunds reach your original payment method within 15 days.
- topic: pay payment methods card paypal accept
  answer: We accept Visa, Mastercard and PayPal.
  before: We accept Visa and Mastercard.
- topic: cancel order
  answer: You can cancel under My Orders until the parcel has shipped.
- topic: damaged broken arrived teapot photo
  answer: Send us a photo within 48 hours and we will replace it for free.
- topic: green tea brew water temperature hot
  answer: Brew green tea at 80°C for 2 minutes.
- topic: green tea store keep fresh
  answer: Keep green tea sealed in the fridge and drink it within 12 months.
- topic: oolong tea brew water temperature hot
  answer: Brew oolong at 95°C for 1 minute.
- topic: oolong tea store keep fresh
  answer: Keep oolong sealed in a cool cupboard, where it lasts 24 months.
- topic: support customer service hours open contact
  answer: Support is open from 9:00 to 21:00 every day.
  before: Support is open from 9:00 to 18:00 on weekdays.
- topic: member membership discount join
  answer: Members get 10% off. Joining is free after your first order.
- topic: 退货 期限 几天 无理由
  answer: 未开封的茶叶在签收后 30 天内可以退货。已开封的不能退。
  before: 未开封的茶叶在签收后 14 天内可以退货。已开封的不能退。
- topic: 退货 运费 承担
  answer: 退货运费由我们承担，快递员会上门取件。
- topic: 运费 邮费 包邮 多少
  answer: 运费 8 元。订单满 99 元包邮。
- topic: 发货 配送 多久 几天 送到
  answer: 付款后 24 小时内发货，一般 3 天送达。
- topic: 退款 多久 到账
  answer: 退款会在 7 天内原路退回。
  before: 退款会在 15 天内原路退回。
- topic: 付款 支付 方式 微信
  answer: 支持微信支付、支付宝和银行卡。
  before: 支持支付宝和银行卡。
- topic: 发票 开票
  answer: 可以在订单详情页申请电子发票。专用发票需要提供税号。
- topic: 破损 碎了 损坏 茶具
  answer: 请在 48 小时内拍照发给客服，我们免费补发。
- topic: 绿茶 冲泡 水温 怎么泡
  answer: 绿茶用 80°C 的水泡 2 分钟。
- topic: 绿茶 保存 存放
  answer: 绿茶要密封冷藏，12 个月内喝完。
- topic: 普洱 冲泡 水温 怎么泡
  answer: 普洱用 100°C 的沸水冲泡，第一泡倒掉。
- topic: 普洱 保存 存放
  answer: 普洱要放在阴凉通风处，不要放冰箱。
- topic: 客服 时间 上班 几点
  answer: 客服每天 9:00 至 21:00 在线。
  before: 客服工作日 9:00 至 18:00 在线。
- topic: 会员 优惠 折扣
  answer: 会员享 9 折优惠。首单完成后自动成为会员。
