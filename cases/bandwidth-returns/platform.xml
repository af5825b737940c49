<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <link id="l" bandwidth="100MBps" latency="0s" bandwidth_file="bw.txt"/>
    <route src="a" dst="b"><link_ctn id="l"/></route>
  </zone>
</platform>
