"""From a folder as downloaded to a catalogue of images, and from files to pixels."""
