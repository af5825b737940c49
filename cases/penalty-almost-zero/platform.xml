<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="a" speed="2Gf"/>
    <host id="b" speed="1Gf"/>
    <host id="c" speed="2Gf"/>
    <link id="shared" bandwidth="200MBps" latency="0s"/>
    <link id="to-b" bandwidth="40MBps" latency="0s" sharing_policy="SPLITDUPLEX" bandwidth_file="first.txt"/>
    <link id="to-c" bandwidth="40MBps" latency="0s" bandwidth_file="second.txt"/>
    <route src="a" dst="b">
      <link_ctn id="shared"/>
      <link_ctn id="to-b" direction="UP"/>
    </route>
    <route src="a" dst="c">
      <link_ctn id="shared"/>
      <link_ctn id="to-c"/>
    </route>
  </zone>
</platform>
