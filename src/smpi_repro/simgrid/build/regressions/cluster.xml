<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <!-- With the raw model, a message of 100 MB takes 1 s. All routes share one link. -->
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <host id="c" speed="1Gf"/>
    <link id="l" bandwidth="100MBps" latency="0s"/>
    <route src="a" dst="b"><link_ctn id="l"/></route>
    <route src="a" dst="c"><link_ctn id="l"/></route>
    <route src="b" dst="c"><link_ctn id="l"/></route>
  </zone>
</platform>
