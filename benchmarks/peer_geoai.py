"""geoai's tiled inference with our network. It writes a raster and traces no lines.

usage: python benchmarks/peer_geoai.py ORTHOMOSAIC.tif OUT.tif [--device cuda]

Prints the seconds as JSON. Needs `pip install geoai-py`.
"""

import argparse
import json
import time

import geoai.utils  # noqa: F401  (predict_geotiff would import it on the clock)
from geoai.inference import predict_geotiff

import crackgis


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orthomosaic")
    parser.add_argument("output")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    network, started = crackgis.load_model("default"), time.perf_counter()
    predict_geotiff(
        network,
        args.orthomosaic,
        args.output,
        tile_size=512,
        overlap=64,
        batch_size=32 if args.device == "cuda" else 4,
        input_bands=[1, 2, 3],
        output_dtype="uint8",
        output_nodata=255,
        preprocess_fn=lambda rgb: rgb / 255,
        postprocess_fn=lambda logits: logits > 0,
        device=args.device,
        verbose=False,
    )
    print(json.dumps({"mask": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
