<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <host id="c" speed="1Gf"/>
    <link id="fat" bandwidth="100MBps" latency="1us" sharing_policy="FATPIPE"/>
    <link id="to-c" bandwidth="1GBps" latency="1us"/>
    <route src="a" dst="b"><link_ctn id="fat"/></route>
    <route src="a" dst="c"><link_ctn id="fat"/><link_ctn id="to-c"/></route>
  </zone>
</platform>
