<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Dijkstra">
    <cluster id="used" prefix="n" suffix="" radical="0" speed="1Gf" bw="100MBps" lat="0s" sharing_policy="SHARED"/>
    <zone id="apart" routing="Full">
      <host id="idle" speed="1Gf"/>
    </zone>
  </zone>
</platform>
