<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <host id="c" speed="1Gf"/>
    <link id="wide" bandwidth="1GBps" latency="10us"/>
    <link id="to-b" bandwidth="10MBps" latency="0s"/>
    <link id="to-c" bandwidth="10MBps" latency="0s"/>
    <route src="a" dst="b"><link_ctn id="wide"/><link_ctn id="to-b"/></route>
    <route src="a" dst="c"><link_ctn id="wide"/><link_ctn id="to-c"/></route>
  </zone>
</platform>
