"""The PyTorch program that a bundle was exported from."""

from collections.abc import Iterator
from pathlib import Path

from unglass.export.golden import reference_of
from unglass.export.program import Program
from unglass.model.checkpoint import fingerprint, load_checkpoint
from unglass.runtime.bundle import Bundle
from unglass.runtime.errors import UnglassError
from unglass.runtime.folders import named_pairs
from unglass.runtime.golden import Reference
from unglass.training.pairs import read_pair
from unglass.training.sample import sample_pair


def program_of(bundle: Bundle, checkpoint: Path | None) -> Program:
    manifest, model = bundle.manifest, load_checkpoint(checkpoint)
    if fingerprint(model) != manifest.provenance.get("weights_sha256"):
        source = checkpoint or "the shipped model"
        raise UnglassError(f"{bundle.folder} was not exported from {source}; give its own with --checkpoint")
    return Program(model, manifest.size, steps=sum(stage.graph == "sampler" for stage in manifest.stages))


def fresh_references(bundle: Bundle, checkpoint: Path | None, pairs: Path | None) -> Iterator[Reference]:
    """One at a time, for each pair in the folder, or else for the synthetic sample."""
    folders = named_pairs(pairs) if pairs else {}
    program = program_of(bundle, checkpoint)
    for name, folder in folders.items():
        yield reference_of(program, name, read_pair(folder).inputs(program.size))
    if not folders:
        yield reference_of(program, "the sample pair", sample_pair().inputs(program.size))
