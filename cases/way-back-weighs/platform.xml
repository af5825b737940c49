<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="1Gf"/>
    <host id="b" speed="1Gf"/>
    <host id="c" speed="1Gf"/>
    <link id="l" bandwidth="100MBps" latency="1ms"/>
    <link id="from-b" bandwidth="100MBps" latency="1ms" bandwidth_file="slower.txt"/>
    <link id="from-c" bandwidth="100MBps" latency="1ms"/>
    <route src="a" dst="b" symmetrical="NO"><link_ctn id="l"/></route>
    <route src="a" dst="c" symmetrical="NO"><link_ctn id="l"/></route>
    <route src="b" dst="a" symmetrical="NO"><link_ctn id="from-b"/></route>
    <route src="c" dst="a" symmetrical="NO"><link_ctn id="from-c"/></route>
  </zone>
</platform>
