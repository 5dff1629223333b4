"""Goes on training the sample model where DL4J stopped, and hands the result back to DL4J.

python samples/resume_training.py [OUTPUT_ZIP]
"""

import sys
from pathlib import Path

from shape_data import MODEL, labelled_images

import dl4j_import

output = Path(sys.argv[1] if sys.argv[1:] else "build/resumed.zip")
images, labels = labelled_images()

model = dl4j_import.load(MODEL)  # Compiled with DL4J's loss, and its Adam with the saved moments.
first_step = int(model.optimizer.iterations)
model.fit(images, labels, batch_size=8, epochs=5, verbose=0)
dl4j_import.save(model, output, like=MODEL, overwrite=True)
print(f"Trained from step {first_step} to step {int(model.optimizer.iterations)}; wrote {output}")
