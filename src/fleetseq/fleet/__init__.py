"""Shell jobs on Lambda and on queue workers: running, deploying and watching them."""
