"""What the models that are trained by gradient descent share."""
