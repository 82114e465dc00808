"""The text detector for camera pictures: DBNet on MobileNetV3."""
