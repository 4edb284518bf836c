"""Which members of a family are one model under several names. A model is an entry of a table's provenance."""

from collections.abc import Mapping

from probeline.store.contents import StudiedModel


def weights_of(name: str, model: StudiedModel) -> str:
    """A text that models share if their weights are the same. Existing activations have only their files' checksums."""
    return model.get("weights_digest") or " ".join(sorted(model.get("weights", {}).values())) or name


def repeated_seeds(models: Mapping[str, StudiedModel]) -> dict[str, str]:
    """Each member that has the weights of an earlier seed at the same checkpoint, with that member."""
    first: dict[tuple[str, str, str], str] = {}
    repeated = {}
    for name, model in models.items():
        key = model["config"].get("family") or name, model["config"].get("checkpoint", ""), weights_of(name, model)
        if first.setdefault(key, name) != name:
            repeated[name] = first[key]
    return repeated
