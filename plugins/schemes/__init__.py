"""Schemes, with their spaces, bindings, superpositions and quotations."""
