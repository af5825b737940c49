<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <host id="c" speed="1Gf"/>
    <host id="z" speed="1Gf"/>
    <link id="wide" bandwidth="100MBps" latency="0s"/>
    <link id="middle" bandwidth="60MBps" latency="0s"/>
    <link id="narrow" bandwidth="1MBps" latency="0s"/>
    <route src="a" dst="z"><link_ctn id="wide"/></route>
    <route src="b" dst="z"><link_ctn id="middle"/><link_ctn id="wide"/></route>
    <route src="c" dst="z"><link_ctn id="narrow"/><link_ctn id="middle"/></route>
  </zone>
</platform>
