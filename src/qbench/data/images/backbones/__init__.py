"""Pretrained networks that turn each image into a row of features."""
