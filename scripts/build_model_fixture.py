"""Write model files of the present format from synthetic data, with the calls that they give.

Run it once for each new format. The files of earlier formats are never written again.

python -m scripts.build_model_fixture
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import oncodrift
from oncodrift.pretrained.schema import FORMAT

FOLDER = Path(__file__).parents[1] / "tests" / "pretrained" / "fixtures" / f"format-{FORMAT}"


def main() -> None:
    cohort = oncodrift.simulate(samples=150, genes=120, classes=3, seed=7)
    rng, second = np.random.default_rng(0), np.arange(len(cohort)) % 3 == 0
    values = cohort.values + np.outer(second, rng.normal(0, 0.5, 120)).astype(np.float32)
    samples = (
        replace(s, source="lab-b" if other else "lab-a", covariates={"age": int(age)})
        for s, other, age in zip(cohort.samples, second, rng.integers(20, 80, 150), strict=True)
    )
    cohort = replace(cohort, values=values, samples=tuple(samples))
    FOLDER.mkdir(parents=True, exist_ok=True)
    new = cohort[130:]
    new.to_frame().round(3).to_csv(FOLDER / "expression.csv")
    new.sheet[["source", "label", "age"]].to_csv(FOLDER / "samples.csv")
    for kb, settings in {"ranball": {}, "svm": {}, "centroid": {"covariates": ["age"]}}.items():
        file = FOLDER / f"{kb}.oncodrift"
        model = oncodrift.train(cohort[:130], kb=kb, **settings)
        oncodrift.export(file, model, card={"data": "Synthetic profiles"})
        calls = oncodrift.load(file).classify(
            FOLDER / "expression.csv", samples=FOLDER / "samples.csv"
        )
        calls[["sample_id", "top", "confidence"]].to_csv(FOLDER / f"{kb}-calls.csv", index=False)


if __name__ == "__main__":
    main()
