<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="n0" speed="1Gf"/>
    <host id="n1" speed="1Gf"/>
    <host id="n2" speed="1Gf"/>
    <host id="n3" speed="1Gf"/>
    <link id="backbone" bandwidth="100MBps" latency="0s" sharing_policy="SPLITDUPLEX" bandwidth_file="bandwidth.txt"/>
    <link id="n0-link" bandwidth="100MBps" latency="1ms"/>
    <link id="n2-link" bandwidth="50MBps" latency="1ms"/>
    <link id="n3-link" bandwidth="50MBps" latency="1ms"/>
    <route src="n0" dst="n2"><link_ctn id="backbone" direction="UP"/><link_ctn id="n0-link"/><link_ctn id="n2-link"/></route>
    <route src="n0" dst="n3"><link_ctn id="backbone" direction="UP"/><link_ctn id="n3-link"/></route>
    <route src="n1" dst="n3"><link_ctn id="backbone" direction="UP"/><link_ctn id="n3-link"/></route>
    <route src="n2" dst="n3"><link_ctn id="backbone" direction="UP"/></route>
  </zone>
</platform>
