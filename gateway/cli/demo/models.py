"""What the shop keeps and what it is sent. Money is in cents."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Model(BaseModel):
    """Refuses unknown fields. A docstring on a body or a reply would be published in the OpenAPI document."""

    model_config = ConfigDict(extra="forbid")


class Page(Model):
    """The query string of a route that lists records."""

    text: str = Field(default="", description="Keep only records that contain this text, in any case.")
    limit: int = Field(default=20, ge=1, le=100, description="How many records to return.")
    offset: int = Field(default=0, ge=0, description="How many records to skip.")


class Product(Model):
    name: str = Field(min_length=1, description="The name that shoppers see.")
    category: Literal["lamps", "candles", "supplies"] = Field(description="The shelf that it is on.")
    price: int = Field(ge=0, description="The price of one, in cents.")
    stock: int = Field(default=0, ge=0, description="How many are in the warehouse.")


class Customer(Model):
    name: str = Field(min_length=1, description="The name on invoices.")
    email: str = Field(pattern="^[^@ ]+@[^@ ]+$", description="Where receipts go.")
    address: str = Field(default="", description="Where parcels go.")


class Coupon(Model):
    code: str = Field(pattern="^[A-Z0-9]+$", description="What the shopper types at checkout.")
    percent_off: int = Field(ge=1, le=100, description="The discount on the whole order.")


class Review(Model):
    product_id: int = Field(description="The product that it is about.")
    stars: int = Field(ge=1, le=5, description="The rating; 5 is best.")
    text: str = Field(default="", description="What the shopper wrote.")


class Supplier(Model):
    name: str = Field(min_length=1, description="The firm's name.")
    lead_days: int = Field(default=7, ge=0, description="Days from ordering to delivery.")


class Line(Model):
    product_id: int = Field(description="The product to buy.")
    quantity: int = Field(default=1, ge=1, description="How many of it.")


class Basket(Model):
    customer_id: int = Field(description="Who is buying.")
    lines: list[Line] = Field(min_length=1, description="What they are buying.")
    coupon: str = Field(default="", description="A coupon's code.")


class Order(Basket):
    status: Literal["placed", "shipped", "cancelled", "refunded"]
    total: int = Field(description="What was charged, in cents.")
    note: str = Field(default="", description="The tracking number, or the reason for a refund.")


class Shipment(Model):
    tracking_number: str = Field(min_length=1, description="The carrier's number for the parcel.")


class Refund(Model):
    reason: Literal["damaged", "late", "unwanted"] = Field(description="Why the money goes back.")


class Delivery(Model):
    quantity: int = Field(ge=1, description="How many arrived.")


class Threshold(Model):
    """The query string of the low-stock report."""

    below: int = Field(default=5, ge=1, description="Stock under this number is low.")


class Sales(Model):
    orders: int = Field(description="Orders that are placed or shipped.")
    revenue: int = Field(description="Their total, in cents.")
    refunded: int = Field(description="What was paid back, in cents.")
