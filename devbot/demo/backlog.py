"""The tickets of `devbot demo --fleet`, each with the code that the scripted agent will write."""

from dataclasses import dataclass
from typing import Literal

Plot = Literal["clean", "unclear", "protected", "stubborn", "crash", "limited", "slow", "partial"]
REPOS = {"BILL": "billing", "SHOP": "storefront"}
"""By the project whose tickets each takes."""


@dataclass(frozen=True)
class Sample:
    """A ticket that asks for one small function."""

    key: str
    title: str
    wish: str
    call: str
    """The function's name and parameters."""
    result: str
    """What it returns."""
    example: tuple[str, str]
    """Arguments, and what they must give."""
    first_try: str | None = None
    """What it returns before a repair."""
    plot: Plot = "clean"
    review: Literal["merged", "closed", "open"] = "open"

    @property
    def name(self) -> str:
        """Of the function, and of its module."""
        return self.call.partition("(")[0]


# No word here is long enough to pass for a key, which spares `guard` compiling its rules.
SAMPLES = (
    Sample(
        "BILL-11",
        "Round invoice totals to whole cents",
        "Half a cent must round up, as the payment provider does.",
        "to_cents(mills)",
        "(mills + 5) // 10",
        ("1225", "123"),
        first_try="round(mills / 10)",
        review="merged",
    ),
    Sample(
        "SHOP-41",
        "Make product links readable",
        "A product's link should be its name in lower case, with dashes between the words.",
        "slug(name)",
        '"-".join(name.lower().split())',
        ('"Blue  Mug"', '"blue-mug"'),
        review="merged",
    ),
    Sample(
        "BILL-12",
        "Charge a fee on late invoices",
        "Late invoices should cost extra. Use the usual rate.",
        "late_fee(cents)",
        "cents * 2 // 100",
        ("5000", "100"),
        plot="unclear",
    ),
    Sample(
        "BILL-16",
        "Split a refund across its payments",
        "A refund goes back in equal parts, and no cent may be lost.",
        "split_refund(cents, parts)",
        "[cents // parts + (n < cents % parts) for n in range(parts)]",
        ("100, 3", "[34, 33, 33]"),
        plot="slow",
    ),
    Sample(
        "SHOP-42",
        "Check postcodes, and run the tests in CI",
        "A postcode has five digits. Nothing runs our tests on a push yet, so add that too.",
        "is_postcode(text)",
        "len(text) == 5 and text.isdigit()",
        ('"10115"', "True"),
        plot="protected",
    ),
    Sample(
        "BILL-13",
        "Prorate plan changes by the day",
        "Someone who changes plan mid-month pays only for the days that are left.",
        "prorate(cents, days_left, days)",
        "cents * days_left // days",
        ("3100, 10, 31", "1000"),
        first_try="cents * days_left // 30",
        plot="stubborn",
    ),
    Sample(
        "SHOP-43",
        "Show how much more earns free shipping",
        "Shipping is free from $50. Tell shoppers how many cents they are short.",
        "short_of_free_shipping(cents)",
        "max(5000 - cents, 0)",
        ("4200", "800"),
        first_try="5000 - cents",
        plot="partial",
        review="merged",
    ),
    Sample(
        "BILL-14",
        "Hide card numbers on receipts",
        "Show only the last four digits.",
        "mask_card(number)",
        '"*" * (len(number) - 4) + number[-4:]',
        ('"424242"', '"**4242"'),
        plot="limited",
        review="merged",
    ),
    Sample(
        "SHOP-44",
        "Sort sizes from small to large",
        "Sizes are listed by the alphabet, so L comes before S.",
        "sort_sizes(sizes)",
        'sorted(sizes, key=["S", "M", "L"].index)',
        ('["L", "S"]', '["S", "L"]'),
        plot="crash",
    ),
    Sample(
        "BILL-15",
        "Number invoices by year",
        "Invoice numbers should read like `31-0042`.",
        "invoice_number(year, count)",
        'f"{year % 100}-{count:04}"',
        ("2031, 42", '"31-0042"'),
        review="closed",
    ),
    Sample(
        "SHOP-45",
        "Warn when stock runs low",
        "Fewer than five of an item is low stock.",
        "is_low(count)",
        "0 < count < 5",
        ("3", "True"),
    ),
    Sample(
        "OPS-7",
        "Count the days until a certificate expires",
        "No routing rule names this ticket's project, so it waits for a person.",
        "days_left(seconds)",
        "seconds // 86400",
        ("86400", "1"),
    ),
)


def sample_for(key: str) -> Sample:
    """Return the sample with this key."""
    return next(each for each in SAMPLES if each.key == key)
