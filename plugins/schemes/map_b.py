"""MAP-B (Gayler 2003; the name is Schlegel, Neubert and Protzel's): `map` whose sums are cut back to signs.

``bind(r, f) = r * f`` and ``superpose(x) = sign(sum(x))``, with unbiased ties. Binding is commutative,
associative, self-inverse and exact. It is `bsc` in a space that can also hold real vectors.
"""

from vsa_bench.plugin import Recipe, hookimpl


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"map-b": Recipe(base="map", superposition="sign", featured=False)}
