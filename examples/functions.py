from rushlight.gateway import Gateway, Registry, serve

registry = Registry()


@registry.operation(read_only=True)
def add_tax(amount: float, percent: float = 20) -> float:
    """Add sales tax to a net amount."""
    return round(amount * (1 + percent / 100), 2)


serve(Gateway({"billing": registry}))
