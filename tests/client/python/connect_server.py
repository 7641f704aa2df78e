"""Runs Spark 3.5's Connect service on a loopback port, until its standard input ends.

Spark's own plugin would listen on every interface, as 3.5 has no setting for the address. The
argument is Spark's settings as JSON, and the port is printed.
"""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

if __name__ == "__main__":
    jar = Path(sys.prefix, "share", "spark-connect.jar")  # tools/spark35.sh puts it there.
    settings = json.loads(sys.argv[1]) | {"spark.driver.extraClassPath": str(jar)}
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    jvm = spark.sparkContext._jvm
    builder = jvm.org.sparkproject.connect.grpc.netty.NettyServerBuilder.forAddress(
        jvm.java.net.InetSocketAddress("127.0.0.1", 0)
    )
    builder.maxInboundMessageSize(128 << 20)  # This is Spark's default.
    builder.addService(jvm.org.apache.spark.sql.connect.service.SparkConnectService(False))
    server = builder.build().start()
    print(server.getPort(), flush=True)
    sys.stdin.read()
    server.shutdownNow()
    spark.stop()
