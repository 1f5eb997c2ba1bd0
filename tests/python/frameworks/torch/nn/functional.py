import fake_gpu


def embedding(input, weight):
    fake_gpu.fail_an_assertion("embedding")


def cross_entropy(input, target):
    fake_gpu.fail_an_assertion("cross_entropy_loss")
