"""LEACE against concept-erasure, and INLP against the amnesic probing paper's recipe: upos at BERT's `head`."""

from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import torch
from concept_erasure import LeaceFitter
from inputs import labels, rows
from race import DEVICE, OURS, race, require
from sklearn.linear_model import SGDClassifier

from probeline.erasers.edit import Edit
from probeline.erasers.fresh_probes import erased
from probeline.erasers.inlp import InlpEraser
from probeline.erasers.leace import LeaceEraser
from probeline.probes.labelled import Labelled
from probeline.probes.linear import LinearProbe


def leace(train: Labelled, dev: Labelled) -> None:
    def theirs(dtype: torch.dtype) -> Any:
        x, codes = torch.from_numpy(train[0]), torch.from_numpy(np.unique(train[1], return_inverse=True)[1])
        exact = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-5}
        z = torch.nn.functional.one_hot(codes)
        return LeaceFitter.fit(x.to(DEVICE, dtype), z.to(DEVICE, dtype), **exact).eraser

    sides: dict[str, Any] = {OURS: lambda: LeaceEraser().fit(*train, device=DEVICE)}
    sides |= {f"concept-erasure in {dtype}": partial(theirs, getattr(torch, dtype)) for dtype in ("float64", "float32")}
    own, *others = race("LEACE", sides, 5).values()
    ours = own.transform(dev[0])
    double, single = (one(torch.from_numpy(dev[0]).to(one.bias)).cpu().numpy() for one in others)
    size = np.linalg.norm(ours - dev[0])
    print(f"  the difference from float32, as a share of the edit: {np.linalg.norm(single - ours) / size:.2g}")
    require("the same from float64", float(np.linalg.norm(double - ours) / size), 1e-3)


def sgd_recipe(train: Labelled, dev: Labelled) -> Edit:
    """Each round fits scikit-learn's SGD to the projected rows, until dev is within a point of the majority."""
    names, counts = np.unique(train[1], return_counts=True)
    majority, removed = np.mean(dev[1] == names[counts.argmax()]), np.zeros((train[0].shape[1], 0))
    for _ in range(100):
        projection = (np.eye(len(removed)) - removed @ removed.T).astype(np.float32)
        fit = SGDClassifier("log_loss", early_stopping=True, n_jobs=-1, random_state=0)
        if fit.fit(train[0] @ projection, train[1]).score(dev[0] @ projection, dev[1]) <= majority + 0.01:
            break
        removed = scipy.linalg.orth(np.hstack([removed, fit.coef_.T]))
    return Edit.projection(removed, np.zeros(len(removed)))


def inlp(train: Labelled, dev: Labelled) -> None:
    sides = {
        OURS: lambda: InlpEraser().fit(*train, dev, DEVICE).edit_,
        "the SGD recipe": lambda: sgd_recipe(train, dev),
    }
    left = []
    for name, edit in race("A whole run of INLP", sides).items():
        x, held = erased(edit, train[0]), np.asarray(erased(edit, dev[0]))
        left.append(100 * LinearProbe().fit(x, train[1], (held, dev[1]), device=DEVICE).score(held, dev[1]))
        print(f"  {name} removes {edit.rank} directions, after which a fresh probe gets {left[-1]:.1f}% on dev")
    require("the points that it finds more after ours", left[0] - left[1], 0)


if __name__ == "__main__":
    splits = [(rows(split, "head"), labels(split, "upos")) for split in ("train", "dev")]
    leace(*splits)
    inlp(*splits)
