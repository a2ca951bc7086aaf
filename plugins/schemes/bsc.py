"""Binary spatter code (Kanerva): bits, bound by XOR and superposed by majority."""

from vsa_bench.plugin import BitSpace, Recipe, hookimpl

from .map import Product


class Xor(Product):
    """With 0 shown as +1 and 1 as -1, XOR is the product of signs."""

    spaces = ("binary",)  # type: ignore[assignment]


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"bits": BitSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"xor": Xor}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"bsc": Recipe(space="bits", binding="xor", superposition="majority", quotation="shift", cleanup="nearest")}
