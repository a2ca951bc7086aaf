"""The model file: like a codebook file, plain arrays with a JSON header, and never a pickle."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vsa_bench.algebra import storage
from vsa_bench.algebra.vector import Vector
from vsa_bench.files import FilePath
from vsa_bench.host.assembly import stored_scheme
from vsa_bench.learn.model import Encoded, TrainedModel
from vsa_bench.learn.parts import find_part
from vsa_bench.learn.scaling import Scaling

FORMAT = "vsa-bench model"
VERSION = 1


def write(path: FilePath, model: TrainedModel, encoder_name: str, about: dict[str, Any]) -> None:
    """The encoder's state is kept whole, so that no later change to how it is drawn can alter a stored model."""
    encoder = model.encoded.encoder
    things = {"classes": model.class_vectors}
    things |= {f"state{place}": value for place, value in enumerate(encoder.state.values())}
    things |= {f"scaling_{name}": value for name, value in model.encoded.scaling._asdict().items()}
    batches = {label: each.rows for label, each in things.items() if isinstance(each, Vector)}
    header = {"format": FORMAT, "version": VERSION, **storage.described(encoder.scheme), "about": about}
    options = {name: getattr(encoder, name) for name in encoder.options}
    header["encoder"] = {"name": encoder_name, "options": options, "state": list(encoder.state)}
    storage.write_archive(path, header, batches, {label: things[label] for label in things if label not in batches})


def unpack(header: dict[str, Any], archive: Mapping[str, np.ndarray]) -> TrainedModel:
    storage.check_format(header, FORMAT, VERSION)
    scheme = stored_scheme(header)
    symbol = scheme.reseeded(0).symbols(1).rows

    def thing(label: str) -> Any:
        if label in header["forms"]:
            return Vector(scheme, storage.stored_rows(header, archive, label, scheme, symbol))
        if (array := archive[label]).dtype.kind not in "biufc":
            raise ValueError(f"{label} holds {array.dtype}")
        return array

    part = find_part("encoder", header["encoder"]["name"])[1]
    encoder = part(scheme, **part.settings_from(header["encoder"]["options"]))
    encoder.state = {name: thing(f"state{place}") for place, name in enumerate(header["encoder"]["state"])}
    scaling = Scaling(*(thing(f"scaling_{name}") for name in Scaling._fields))
    return TrainedModel(Encoded(scaling, encoder), scheme.own(thing("classes")))
