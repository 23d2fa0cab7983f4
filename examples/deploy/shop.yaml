# Put your own API's document in this one's place.
openapi: 3.1.0
info: { title: Shop, version: "1" }
servers: [{ url: "https://shop.example/v1" }]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      responses: { "200": { description: The orders } }
    post:
      operationId: createOrder
      summary: Place an order
      responses: { "201": { description: The new order } }
