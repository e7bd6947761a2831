"""What a basket costs, in cents."""


def total(prices):
    return sum(prices)
