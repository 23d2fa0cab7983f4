"""The shop: its opening stock, and the rules of its trade."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.cli.demo import models as m
from rushlight.gateway.cli.demo.records import Records
from rushlight.gateway.cli.demo.routes import Route

INFO = {"title": "A lamp shop", "description": "Products, orders, customers and stock.", "version": "1"}


class Shop:
    """Held in memory. Each handler's docstring is published as its operation's summary and description."""

    def __init__(self) -> None:
        self.products = Records(
            m.Product,
            "A product is an item for sale, with its price and stock.",
            m.Product(name="Brass oil lamp", category="lamps", price=4800, stock=12),
            m.Product(name="Storm lantern", category="lamps", price=3200, stock=4),
            m.Product(name="Beeswax candle", category="candles", price=650, stock=140),
            m.Product(name="Cotton wick", category="supplies", price=120, stock=3),
        )
        self.customers = Records(
            m.Customer,
            "A customer is a buyer's account, with an email and a delivery address.",
            m.Customer(name="Harbour Inn", email="inn@example.com", address="1 Quay Street"),
            m.Customer(name="Hill Observatory", email="dome@example.com", address="9 Summit Road"),
        )
        self.coupons = Records(
            m.Coupon, "A coupon is a discount code.", m.Coupon(code="WINTER", percent_off=10)
        )
        self.reviews = Records(
            m.Review,
            "A review is a shopper's rating of a product.",
            m.Review(product_id=2, stars=5, text="Stayed lit through a gale."),
        )
        self.suppliers = Records(
            m.Supplier, "A supplier is a firm that the shop buys from.", m.Supplier(name="Wax Works")
        )
        self.orders = Records(m.Order, "An order is a purchase: placed, shipped, cancelled or refunded.")
        self.place(m.Basket(customer_id=1, lines=[m.Line(product_id=3, quantity=20)], coupon="WINTER"))
        self.place(m.Basket(customer_id=2, lines=[m.Line(product_id=1)]))
        self.ship(2, m.Shipment(tracking_number="PARCEL-0042"))
        for number in range(3, 41):  # Earlier trade, so that the list of orders has a second page.
            product = self.products.get(number % 4 + 1)
            lines = [m.Line(product_id=product["id"])]
            self.orders.add(
                m.Order(
                    customer_id=number % 3 % 2 + 1,
                    lines=lines,
                    status="shipped",
                    total=product["price"],
                    note=f"PARCEL-{number:04}",
                )
            )

    def routes(self) -> list[Route]:
        order, product = self.orders.one, self.products.one
        trade: list[tuple[str, Callable[..., Any], Any, type[m.Model] | None]] = [
            ("POST /orders placeOrder", self.place, order, m.Basket),
            ("POST /orders/{order_id}/shipment shipOrder", self.ship, order, m.Shipment),
            ("POST /orders/{order_id}/cancellation cancelOrder", self.cancel, order, None),
            ("POST /orders/{order_id}/refund refundOrder", self.refund, order, m.Refund),
            ("GET /customers/{customer_id}/orders listCustomerOrders", self.history, self.orders.many, None),
            ("POST /products/{product_id}/deliveries restockProduct", self.restock, product, m.Delivery),
            ("GET /reports/low-stock listLowStock", self.low_stock, self.products.many, m.Threshold),
            ("GET /reports/sales getSalesReport", self.sales, m.Sales, None),
        ]
        routes = self.orders.reads()
        for line, run, returns, takes in trade:
            method, path, name = line.split()
            routes.append(Route(method, path, name, run.__doc__ or name, run, returns, takes))
        for records in (self.products, self.customers, self.coupons, self.reviews, self.suppliers):
            routes += records.reads() + records.writes()
        return routes

    def place(self, basket: m.Basket) -> JsonObject:
        """Place an order. Charges the customer, less any coupon, and takes the goods out of stock."""
        self.customers.get(basket.customer_id)
        discounts = {coupon["code"]: coupon["percent_off"] for coupon in self.coupons.all()} | {"": 0}
        if basket.coupon not in discounts:
            raise HTTPException(404, f"There is no coupon {basket.coupon}.")
        wanted: Counter[int] = Counter()
        for line in basket.lines:
            wanted[line.product_id] += line.quantity
        goods = [(self.products.get(number), quantity) for number, quantity in wanted.items()]
        for product, quantity in goods:
            if product["stock"] < quantity:
                raise HTTPException(409, f"{product['name']}: only {product['stock']} in stock.")
        for product, quantity in goods:
            product["stock"] -= quantity
        price = sum(product["price"] * quantity for product, quantity in goods)
        total = price * (100 - discounts[basket.coupon]) // 100
        return self.orders.add(m.Order(**basket.model_dump(), status="placed", total=total))

    def ship(self, number: int, shipment: m.Shipment) -> JsonObject:
        """Ship an order. Marks a placed order as sent, and records the parcel's tracking number."""
        return self._move(number, "placed", "shipped", shipment.tracking_number)

    def cancel(self, number: int) -> JsonObject:
        """Cancel an order. Possible until it is shipped; the goods go back into stock."""
        order = self._move(number, "placed", "cancelled")
        for product in self.products.all():
            product["stock"] += sum(x["quantity"] for x in order["lines"] if x["product_id"] == product["id"])
        return order

    def refund(self, number: int, refund: m.Refund) -> JsonObject:
        """Refund an order. Gives the customer all their money back for a shipped order."""
        return self._move(number, "shipped", "refunded", refund.reason)

    def history(self, number: int) -> list[JsonObject]:
        """List a customer's orders. Their whole purchase history, oldest first."""
        customer = self.customers.get(number)
        return [order for order in self.orders.all() if order["customer_id"] == customer["id"]]

    def restock(self, number: int, delivery: m.Delivery) -> JsonObject:
        """Restock a product. Adds a delivery to the warehouse's inventory."""
        self.products.get(number)["stock"] += delivery.quantity
        return self.products.get(number)

    def low_stock(self, threshold: m.Threshold) -> list[JsonObject]:
        """List products that are low on stock. What is running out, and should be reordered."""
        return [product for product in self.products.all() if product["stock"] < threshold.below]

    def sales(self) -> m.Sales:
        """Get the sales report. The number of orders, the revenue and the amount paid back so far."""
        sold = [order["total"] for order in self.orders.all() if order["status"] in ("placed", "shipped")]
        refunded = sum(order["total"] for order in self.orders.all() if order["status"] == "refunded")
        return m.Sales(orders=len(sold), revenue=sum(sold), refunded=refunded)

    def _move(self, number: int, before: str, after: str, note: str = "") -> JsonObject:
        order = self.orders.get(number)
        if order["status"] != before:
            raise HTTPException(
                409, f"Order {number} is {order['status']}; only a {before} one can be {after}."
            )
        order.update(status=after, note=note)
        return order
