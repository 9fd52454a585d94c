"""The word count in PySpark's local mode: wordcount_spark.py TEXT_FOLDER OUTPUT_FOLDER.

It uses DataFrames, so that the counting stays inside the JVM.
"""

import os
import sys

from pyspark.sql import SparkSession, functions

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.memory", "3g")
    .config("spark.sql.shuffle.partitions", "4")
    .getOrCreate()
)
# The generated text has only spaces within a line, and a plain separator is Spark's fast path.
words = functions.explode(functions.split("value", " ")).alias("word")
counts = spark.read.text(sys.argv[1]).select(words).where("word != ''").groupBy("word").count()
counts.write.mode("overwrite").csv(sys.argv[2], sep="\t")
spark.stop()
