"""Gives the sample model a new head, trains it in Keras, and hands the result back to Java.

python samples/new_head_for_java.py [OUTPUT_ZIP]

Java opens the zip with ModelSerializer.restoreMultiLayerNetwork, and feeds it the same arrays as
the old model.
"""

import sys
from pathlib import Path

import keras
from shape_data import CLASSES, MODEL, labelled_images

import dl4j_import

output = Path(sys.argv[1] if sys.argv[1:] else "build/circles.zip")
keras.utils.set_random_seed(0)
images, labels = labelled_images()
is_circle = labels[:, CLASSES.index("circle")]

base = dl4j_import.load(MODEL, compile=False)
base.trainable = False
features = base.get_layer(dl4j_import.describe(MODEL).layers[-2].keras_name).output
model = keras.Model(base.input, keras.layers.Dense(1, "sigmoid", name="is_circle")(features))
model.compile(keras.optimizers.Adam(0.02), "binary_crossentropy", metrics=["accuracy"])
history = model.fit(images, is_circle, batch_size=8, epochs=30, verbose=0).history

# The zip holds the loss, Adam with its moments, and which layers are frozen.
dl4j_import.save(model, output, overwrite=True)
print(f"Accuracy on the training images: {history['accuracy'][-1]:.0%}; wrote {output}")
